# Read by colcon when this folder is the workspace. Left alone, `colcon test` exits 0 on a failure.
test:
  return-code-on-test-failure: true
