"""Missions: their type, and the files of QGroundControl and Mission Planner that they come from."""
