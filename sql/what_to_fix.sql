-- The start of the plan: what is at stake, what to do, and the next step for each.
SELECT format_ns(impact_ns) AS at_stake, summary, advice,
       coalesce(next_command, evidence_sql) AS next_step
FROM profile_findings
LIMIT 5;
