-- Where the program was, and what it did, while the GPU waited.
SELECT phase, cause, format_ns(total_ns) AS total, format_ns(per_step_ns) AS per_step
FROM time_by('phase, cause') WHERE cause NOT NULL LIMIT 5;
