"""Is the workload's present template the record's release?"""
