"""The check of any job, from the events of a trial run with a change and of one without it.

`runs` reads the events, `steps` says what each trial did, `comparison` finds what differs between the two, and `review`
sets that against production. A dry run of a PySpark script is such a trial, whose events say more than the listener's.
"""
