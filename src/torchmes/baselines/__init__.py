"""Published spotters, each a `learning.Model` with features of its own. Landmarks are dlib's 68, from 0."""
