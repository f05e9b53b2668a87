"""Many videos: finding them, extracting them, and making scripted ones."""
