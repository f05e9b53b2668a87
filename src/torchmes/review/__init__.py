"""The page on which events are accepted, rejected, adjusted and labelled, and its server."""
