"""Reads the serialized messages of any bag, whole or damaged, and never writes to it."""

from swarm.analysis.bags.bag import Bag, Message, is_bag_file, natural
from swarm.analysis.bags.contents import Batch, Topic

__all__ = ["Bag", "Batch", "Message", "Topic", "is_bag_file", "natural"]
