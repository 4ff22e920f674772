-- Where each GPU's time went, in percent. The four figures add to 100.
SELECT device, format_ns(span_ns) AS span,
  round(100.0 * compute_ns / span_ns, 1) AS compute,
  round(100.0 * exposed_comm_ns / span_ns, 1) AS exposed_comm,
  round(100.0 * exposed_copy_ns / span_ns, 1) AS exposed_copy,
  round(100.0 * idle_ns / span_ns, 1) AS idle
FROM gpu_usage;
