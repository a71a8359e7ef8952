"""Jobs on Celery and Redis.

Celery's chains and chords run the steps in their order. The work folder keeps each job's data and a record of the
steps that are done, so a workflow that a fault has broken can be sent again, and a step that comes twice does nothing.
"""
