-- Ranks wait for one another, so their steps are equally long. The slow one is busy for longest.
SELECT run, host, rank, round(median(busy_ms), 1) AS busy_ms_per_step
FROM (SELECT run, host, rank, step, sum(duration_ms) AS busy_ms
      FROM read_csv('events/*.csv.zst')
      WHERE steady AND outermost AND collective IS NOT TRUE
      GROUP BY ALL)
GROUP BY ALL
ORDER BY busy_ms_per_step DESC;
