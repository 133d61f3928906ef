"""Tables as people save them, as streams of clean fragments."""
