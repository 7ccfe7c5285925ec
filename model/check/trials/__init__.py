"""The check of any job, from the events of a trial run with a change and of one without it.

`runs` folds the events, `reading` makes `actions` of them, `comparison` finds what differs between the two trials, and
`review` sets that against `production`. A dry run of a PySpark script is such a trial, whose events say more.
"""
