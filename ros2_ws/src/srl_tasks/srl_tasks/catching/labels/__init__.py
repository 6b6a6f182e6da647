"""Landing points for recorded throws: from a topic, from motion capture or from a CSV."""
