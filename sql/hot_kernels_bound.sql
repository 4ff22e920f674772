-- The hottest kernels of the Nsight Systems profile, each with what limits it by Nsight Compute.
-- Reads ncu.csv from the current folder; docs/speed-of-light.md says how to record it.
-- The tools spell names differently, so `matched_by` says how sure a match is. Check one by a bare
-- name, since many kernels share a template. An ambiguous one has no figures: export again with
-- --rename-kernels 0 --print-kernel-base demangled. Figures are of the longest launch under ncu.
WITH
  launch AS (
    SELECT name, grid, block, invocations, duration_ns, compute_pct, memory_pct, bound
    FROM ncu_kernels('ncu.csv')
  ),
  ncu AS (
    SELECT name, grid, block, kernel_key(name) AS key, kernel_key(name, 'bare') AS bare
    FROM launch GROUP BY name, grid, block
  ),
  nsys AS (
    SELECT name, grid, block, kernel_key(name) AS key, kernel_key(name, 'bare') AS bare
    FROM kernel_stats WHERE split_by = 'shape' GROUP BY name, grid, block
  ),
  -- Each pair of names that may be one kernel. The lower its level, the surer it is.
  pair AS (
    SELECT nsys.name AS nsys_name, ncu.name AS ncu_name, ncu.grid, ncu.block,
      min(CASE
        WHEN nsys.name = ncu.name THEN 1
        WHEN nsys.key = ncu.key THEN 2
        WHEN nsys.grid = ncu.grid AND nsys.block = ncu.block THEN 3
        WHEN ncu.grid IS NULL THEN 4
      END) AS level
    FROM nsys JOIN ncu ON nsys.bare = ncu.bare
    GROUP BY 1, 2, 3, 4 HAVING level IS NOT NULL
  ),
  -- What ncu measured belongs to the kernels that it matches best, and so to no others.
  claimed AS (
    SELECT *, count(*) OVER (PARTITION BY ncu_name, grid, block) AS claimants
    FROM (SELECT *, min(level) OVER (PARTITION BY ncu_name, grid, block) AS best FROM pair)
    WHERE level = best
  ),
  surest AS (
    SELECT * FROM (SELECT *, min(level) OVER (PARTITION BY nsys_name) AS least FROM claimed)
    WHERE level = least
  ),
  measured AS (
    SELECT surest.*, invocations, bound, compute_pct, memory_pct,
      row_number() OVER (PARTITION BY nsys_name ORDER BY duration_ns DESC) = 1 AS is_longest
    FROM surest JOIN launch
      ON launch.name = ncu_name AND launch.grid IS surest.grid AND launch.block IS surest.block
  ),
  verdict AS (
    SELECT nsys_name, level, sum(invocations) AS launches,
      max(claimants) > 1 OR count(DISTINCT ncu_name) > 1 AS is_ambiguous,
      count(DISTINCT bound) > 1 AS is_mixed,
      max(CASE WHEN is_longest THEN bound END) AS bound,
      max(CASE WHEN is_longest THEN compute_pct END) AS compute_pct,
      max(CASE WHEN is_longest THEN memory_pct END) AS memory_pct
    FROM measured GROUP BY nsys_name
  )
SELECT label, share_pct, p99_ns,
  CASE WHEN NOT is_ambiguous THEN bound END AS bound,
  CASE WHEN NOT is_ambiguous THEN compute_pct END AS compute_pct,
  CASE WHEN NOT is_ambiguous THEN memory_pct END AS memory_pct,
  CASE WHEN is_ambiguous THEN 'ambiguous: ' ELSE '' END || CASE level
    WHEN 1 THEN 'exact name'
    WHEN 2 THEN 'signature'
    WHEN 3 THEN 'bare name and shape'
    WHEN 4 THEN 'bare name'
    ELSE 'not in the ncu file'
  END AS matched_by,
  launches AS ncu_launches,
  is_mixed AS launches_disagree
FROM kernel_stats LEFT JOIN verdict ON nsys_name = name
ORDER BY total_ns DESC, label
LIMIT 20;
