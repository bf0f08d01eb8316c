from setuptools import find_packages, setup

setup(
    name="swarm",
    version="0.1.0",
    package_dir={"": "src"},
    packages=find_packages("src"),
    entry_points={"console_scripts": ["swarm = swarm.cli.main:main"]},
)
