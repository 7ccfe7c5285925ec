-- Daily revenue by country, in Spark SQL:
--   upriver sql examples/sql/revenue.sql --dialect spark --namespace hive://metastore:9083 --database shop

CREATE TEMPORARY VIEW paid_orders AS
SELECT o.customer_id, o.quantity * o.unit_price AS amount, to_date(o.ordered_at) AS day
FROM orders o
WHERE o.status = 'paid';

CREATE OR REPLACE TABLE customer_revenue AS
SELECT sha2(c.email, 256) AS email_hash, c.country, p.day, sum(p.amount) AS revenue
FROM paid_orders p
JOIN customers c ON c.id = p.customer_id
GROUP BY c.email, c.country, p.day;

INSERT OVERWRITE TABLE reports.country_revenue (day, country, revenue, place, currency)
WITH totals AS (
    SELECT day, country, sum(revenue) AS revenue FROM customer_revenue GROUP BY day, country
)
SELECT *, rank() OVER (PARTITION BY day ORDER BY revenue DESC), 'EUR'
FROM totals;
