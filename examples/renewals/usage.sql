-- How much each account uses the product.
SELECT a.account, COUNT(*) AS visits, SUM(v.minutes) AS minutes
FROM accounts AS a
JOIN visits AS v ON v.account = a.account
GROUP BY a.account
