"""Work on a Ray cluster. Ray is imported only once there is some."""
