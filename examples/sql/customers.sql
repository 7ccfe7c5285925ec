-- A proposed change to the demo's shop.customers: the hash is now of the name.
INSERT OVERWRITE shop.customers
SELECT id, sha2(name, 256), name, upper(country)
FROM parquet.`/lake/raw/customers`
WHERE email IS NOT NULL;
