"""Starting and stopping nodes, on this computer or over ssh."""
