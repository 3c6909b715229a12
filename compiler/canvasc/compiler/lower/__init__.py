"""From a canvas that has passed its checks to the IR. Nothing here can fail."""
