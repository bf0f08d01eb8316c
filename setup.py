from pathlib import Path

from setuptools import find_packages, setup

RUNTIME = [
    "cheroot>=11",
    "cloudpickle>=3",
    "fastcrc>=0.3",
    "flask>=3.1",  # the first with TRUSTED_HOSTS
    "jinja2>=3.1",
    "loky>=3.4",
    "lz4>=4",
    "mcap>=1.6",
    "numba>=0.62",
    "numpy>=1.26",
    "onnxruntime>=1.18",
    "pillow>=10.1",
    "platformdirs>=4",
    "plotly>=6",  # the script of 5.24.0 fetches a style sheet
    "pydantic>=2.12",
    "pymap3d>=3.2",
    "pymavlink>=2.4.41",
    "pyserial>=3.5",
    "pyulog>=1.1",
    "pyyaml>=6",
    "rich>=14.3",
    "rosbags>=0.11.9",  # 0.10 accepts a string that is cut short
    "scipy>=1.11",
    "shapely>=2",
    "transforms3d>=0.4.2",
    "typer>=0.29.1",  # the last release for Python 3.10
    "xstatic-leaflet>=1.9.3,<2",
    "zstandard>=0.22",
]

# Community builds of ROS 2 Jazzy for x86-64 Linux, for computers with no ROS install.
ROS = [
    "ros-jazzy-diagnostic-msgs==5.3.6",
    "ros-jazzy-geometry-msgs==5.3.6",
    "ros-jazzy-nav-msgs==5.3.6",
    "ros-jazzy-rclpy[fastrtps]==7.1.6",
    "ros-jazzy-rosgraph-msgs==2.0.3",
    "ros-jazzy-sensor-msgs==5.3.6",
    "ros-jazzy-std-srvs==5.3.6",
    "ros-jazzy-visualization-msgs==5.3.6",
]

EXTRAS = {
    "ros": ROS,
    "train": ["filelock", "onnx>=1.16", "tensorboard", "torch==2.13.0"],
    "rl": ["gymnasium>=1.1", "pettingzoo>=1.25"],
    "cluster": ["distributed"],
    "test": [
        "hypothesis",
        "jsonschema",
        "jt-pyrvo23d; platform_machine == 'x86_64'",
        "markdown-it-py",
        "playwright",
        "pyrvo",
        "pytest>=7",
        "pytest-xdist",
        "setuptools<80",
    ],
    "lint": ["import-linter", "mypy", "ruff", "types-PyYAML"],
    "bench": ["eclipse-zenoh", "psutil", "pyrvo", "rotorpy[batched]", "stable-baselines3", "vmas"],
}


def installed(source, target):
    """The `data_files` entries that copy the folder `source` to `target`."""
    return [
        (str(target / path.parent.relative_to(source)), [str(path)])
        for path in sorted(Path(source).rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    ]


SHARE = Path("share/swarm")

setup(
    name="swarm",
    version="0.1.0",
    python_requires=">=3.10",
    package_dir={"": "src"},
    packages=find_packages("src"),
    package_data={"swarm": ["py.typed"], "": ["templates/*", "scripts/*/*.js"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/swarm"]),
        (str(SHARE), ["package.xml"]),
        (str(SHARE / "hook"), ["resource/venv.sh"]),  # see colcon.pkg
        *installed("config", SHARE / "config"),
        *installed("launch", SHARE / "launch"),
        *installed("models", SHARE / "models"),
        # Where `ros2 run` looks. pip would put entry points in bin/, whatever setup.cfg says.
        *installed("scripts", Path("lib/swarm")),
    ],
    install_requires=RUNTIME,
    extras_require=EXTRAS,
    entry_points={"console_scripts": ["swarm = swarm.cli.process:run"]},
)
