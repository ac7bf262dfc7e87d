-- 300 made-up orders, of which 250 are shipped.
CREATE TABLE orders (id INTEGER PRIMARY KEY, status TEXT, customer TEXT, total TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300)
INSERT INTO orders SELECT i, CASE WHEN i <= 250 THEN 'shipped' ELSE 'open' END, ' customer ' || i, i || '.50' FROM n;
