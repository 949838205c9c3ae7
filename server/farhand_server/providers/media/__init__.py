"""Has providers make images, speech, music and video. Imported at the first such call."""
