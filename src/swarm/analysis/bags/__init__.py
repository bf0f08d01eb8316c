"""Reads the serialized messages of any bag, whole or damaged, and never writes to it."""

from swarm.analysis.bags.bag import Bag, BagMessage, is_bag_file, natural
from swarm.analysis.bags.contents import Row, Topic

__all__ = ["Bag", "BagMessage", "Row", "Topic", "is_bag_file", "natural"]
