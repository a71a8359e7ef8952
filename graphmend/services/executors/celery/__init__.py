"""Jobs on Celery and Redis.

The work folder is the one record of what has been done and what is due. A message only tells a worker to look there,
so one that is lost is sent again, and one that comes twice does nothing.
"""
