"""`graphmend review`: a local page on which people accept, edit or reject suggestions."""
