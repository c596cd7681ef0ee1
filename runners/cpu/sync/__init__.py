"""Named barriers and mbarriers."""
