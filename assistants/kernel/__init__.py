"""The loop and its events. Nothing here knows a particular tool, model or specialist."""
