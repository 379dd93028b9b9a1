name: "watch"
build:
  cmake: zephyr
