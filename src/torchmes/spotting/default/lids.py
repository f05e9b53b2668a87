def lid_events(z, lids, events): return events
