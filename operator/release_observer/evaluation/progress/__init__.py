"""How is a release doing that is still the workload's own?"""
