-- A lending library with one of each thing that can depend on a column. Columns called `spare…` are free.
CREATE SCHEMA "Staff";
CREATE SCHEMA archive;
CREATE SCHEMA tools;
CREATE EXTENSION pg_stat_statements SCHEMA tools;
CREATE EXTENSION tablefunc;
CREATE EXTENSION moddatetime;
CREATE DOMAIN year AS integer CHECK (VALUE > 1400);
CREATE TYPE binding AS ENUM ('hard', 'soft');
CREATE TYPE reading AS (room text, degrees numeric);

CREATE TABLE town (town_id serial PRIMARY KEY, town text, spare_county text, touched timestamp);
CREATE TABLE member (
    member_id serial PRIMARY KEY, first_name text, last_name text, email text UNIQUE, town_id int REFERENCES town,
    town text, branch text, banned boolean, spare_phone text, spare_indexed text, spare_checked int CHECK (spare_checked > 0),
    initials text, signature text GENERATED ALWAYS AS (upper(initials)) STORED, touched timestamp);
CREATE INDEX ON member (lower(spare_indexed));
CREATE STATISTICS member_stats ON spare_phone, spare_checked FROM member;
CREATE TABLE book (
    book_id int PRIMARY KEY, title text, blurb text, words tsvector, published year, cover binding, shelf text[],
    price numeric(6, 2), isbn text, details xml, spare_weight int, spare_colour text, CONSTRAINT one_isbn UNIQUE (isbn));
CREATE TABLE loan (
    loan_id int, member_id int REFERENCES member, book_id int REFERENCES book, lent date, due date, fine numeric,
    desk text, spare_note text) PARTITION BY RANGE (lent);
CREATE TABLE loan_2025 PARTITION OF loan FOR VALUES FROM ('2025-01-01') TO ('2026-01-01');
CREATE TABLE loan_2026 PARTITION OF loan FOR VALUES FROM ('2026-01-01') TO ('2027-01-01') PARTITION BY LIST (loan_id);
CREATE TABLE loan_2026_rest PARTITION OF loan_2026 DEFAULT;
CREATE TABLE fines (member_id int, total numeric, spare_paid boolean);
CREATE TABLE donation (donor text, amount numeric, given date, thanked boolean, spare_memo text);
CREATE TABLE legacy (solicitor text, spare_will text) INHERITS (donation);
CREATE TABLE "Staff"."Employee" (
    "EmployeeID" int PRIMARY KEY, "Full Name" text, "Manager" int REFERENCES "Staff"."Employee", "Salary" numeric,
    "select" text, "SpareBadge" text);
CREATE TABLE "Staff".rota (day date, "EmployeeID" int, hours int, spare_swap int);
CREATE TABLE archive.book (book_id int, title text, withdrawn date, spare_price numeric);
CREATE TABLE salary_log (who int, was numeric, spare_reason text);
CREATE TABLE visit (day date, room text, heads int, spare_weather text);
CREATE TABLE climate OF reading;
CREATE TABLE ticket (number serial, spare_owner text);
CREATE TABLE voucher (number int DEFAULT nextval('ticket_number_seq'), worth int, code text, spare_shop text);
CREATE TABLE search_log (term text, hits int);
CREATE TABLE stock (book_id int, copies int, counted date);
CREATE TABLE poster (slogan text, size text);
CREATE TABLE supplier (code text, name text, rating int, stale boolean, since date, spare_fax text);
CREATE TABLE offer (code text, cost int, spare_terms text);
COMMENT ON TABLE book IS 'One row a title';
COMMENT ON COLUMN book.isbn IS 'Thirteen digits';

CREATE FUNCTION joined(text, text) RETURNS text LANGUAGE sql AS $$ SELECT concat_ws(', ', $1, $2) $$;
CREATE AGGREGATE listing(text) (SFUNC = joined, STYPE = text);
CREATE VIEW member_list AS
    SELECT m.member_id AS id, m.first_name || ' ' || m.last_name AS name, t.town AS "home town"
    FROM member m JOIN town t USING (town_id);
CREATE VIEW borrowed AS
    SELECT m.member_id, m.first_name, listing(b.title) AS titles
    FROM member m LEFT JOIN loan l ON l.member_id = m.member_id LEFT JOIN book b ON b.book_id = l.book_id
    WHERE b.cover = 'hard' AND 'new' = ANY (b.shelf) GROUP BY m.member_id;
CREATE VIEW last_year AS SELECT desk, count(*) FROM loan_2025 GROUP BY 1;
CREATE VIEW names AS SELECT name FROM member_list;
CREATE VIEW editions AS
    SELECT x.* FROM book, XMLTABLE('/e' PASSING details COLUMNS printer text PATH 'p', run int PATH 'r') x;
CREATE VIEW posters AS SELECT to_jsonb(p) AS poster FROM poster p;
CREATE VIEW unthanked AS SELECT solicitor FROM legacy WHERE NOT thanked;
CREATE VIEW "Staff"."vChain" AS
    WITH RECURSIVE up AS (
        SELECT "EmployeeID", "Full Name" FROM "Staff"."Employee" WHERE "Manager" IS NULL
        UNION ALL SELECT e."EmployeeID", e."Full Name" FROM "Staff"."Employee" e JOIN up ON e."Manager" = up."EmployeeID")
    SELECT * FROM up;
CREATE VIEW stock_by_day AS
    SELECT * FROM crosstab('SELECT book_id, counted, copies FROM stock ORDER BY 1') AS t (book_id int, first int);
CREATE MATERIALIZED VIEW worth AS SELECT published, sum(price) AS total FROM book GROUP BY 1;

CREATE FUNCTION overdue(who int) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
    owed loan.fine%TYPE := 0;
    one record;
BEGIN
    -- spare_note is only in this comment
    FOR one IN SELECT due, fine FROM loan WHERE member_id = who LOOP
        IF extract(day FROM now() - one.due) > 7 THEN owed := owed + one.fine; END IF;
    END LOOP;
    IF EXISTS (SELECT * FROM member WHERE member_id = who AND banned) THEN RAISE NOTICE 'no book for %', who; END IF;
    RETURN owed;
END $$;
CREATE PROCEDURE total_fines() LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM fines;
    INSERT INTO fines (member_id, total) SELECT member_id, sum(fine) FROM loan GROUP BY 1;
END $$;
CREATE FUNCTION withdrawn() RETURNS SETOF text LANGUAGE sql SET search_path = archive, public
    AS 'SELECT title FROM book WHERE withdrawn IS NOT NULL';
CREATE FUNCTION hours_of(int) RETURNS bigint BEGIN ATOMIC SELECT sum(hours) FROM "Staff".rota WHERE "EmployeeID" = $1; END;
CREATE FUNCTION label(v voucher) RETURNS text LANGUAGE plpgsql AS $$ BEGIN RETURN v.code; END $$;
CREATE FUNCTION top(measure text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE most int;
BEGIN
    EXECUTE format('SELECT max(%I) FROM search_log', measure) INTO most;
    RETURN most;
END $$;
CREATE FUNCTION size_of(name text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE n bigint;
BEGIN EXECUTE 'SELECT count(*) FROM ' || quote_ident(name) INTO n; RETURN n; END $$;

CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.touched = now(); RETURN NEW; END $$;
CREATE TRIGGER touch BEFORE UPDATE ON member FOR EACH ROW EXECUTE FUNCTION touch();
CREATE TRIGGER touch BEFORE UPDATE ON town FOR EACH ROW EXECUTE FUNCTION moddatetime(touched);
CREATE TRIGGER words BEFORE INSERT OR UPDATE ON book
    FOR EACH ROW EXECUTE FUNCTION tsvector_update_trigger('words', 'pg_catalog.english', 'title', 'blurb');
CREATE FUNCTION log_salary() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO salary_log (who, was) VALUES (OLD."EmployeeID", OLD."Salary"); RETURN NEW; END $$;
CREATE TRIGGER log AFTER UPDATE ON "Staff"."Employee"
    FOR EACH ROW WHEN (NEW."select" IS NULL) EXECUTE FUNCTION log_salary();
CREATE FUNCTION count_heads() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN PERFORM sum(heads) FROM fresh; RETURN NULL; END $$;
CREATE TRIGGER heads AFTER INSERT ON visit REFERENCING NEW TABLE AS fresh EXECUTE FUNCTION count_heads();
CREATE POLICY own_branch ON member USING (branch = current_user);
CREATE RULE large AS ON INSERT TO donation WHERE NEW.amount > 1000 DO INSTEAD INSERT INTO legacy (donor) VALUES (NEW.donor);
CREATE PUBLICATION rooms FOR TABLE visit (room);

INSERT INTO town (town) VALUES ('Ely');
INSERT INTO member (first_name, town_id) VALUES ('Ada', 1);
INSERT INTO book (book_id, title, isbn) VALUES (1, 'Emma', '1');
INSERT INTO loan (member_id, book_id, lent, due, fine) VALUES (1, 1, '2025-03-01', '2025-04-01', 2);
INSERT INTO "Staff"."Employee" ("EmployeeID") VALUES (1);
INSERT INTO voucher (worth) VALUES (5);
INSERT INTO stock VALUES (1, 2, '2026-01-01');
