-- The few CPU functions that make 80 % of each sampled event. Reads perf-script.txt from the
-- current folder; docs/cpu.md says how to record it.
SELECT event, symbol, module, round(self_pct, 1) AS self_pct, round(total_pct, 1) AS total_pct, bar
FROM perf_hotspots('perf-script.txt')
WHERE cum_share_pct - self_pct < 80;
