"""Runs one PySpark script without data or effects, and tells `upriver check --spark` what it would have done.

It runs in the job's own Python, and is no public interface. The command starts one process that keeps a JVM, and then
one for each script, with which it talks in lines of JSON.

| Modules | Job |
|---|---|
| `run`, `project` | The way to the command; the files of the job |
| `session`, `tables`, `readers`, `writers`, `statements`, `merges`, `delta`, `rdds` | Stand in for Spark's effects |
| `driver`, `made_up` | Rows that come to the driver |
| `plans`, `fingerprints` | What is compared |
| `tracing`, `blind_spots`, `taint` | What no plan shows |
| `gate`, `sandbox`, `kernel` | Stop all else |
"""
