"""From events to a study's numbers: summaries per window, and agreement between coders."""
