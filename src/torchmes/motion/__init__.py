"""From video to `Motion`, and the functions of `Motion` that spotters share."""
