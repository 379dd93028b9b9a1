version: "1.0.0"
description: "The activity recogniser watch, exported by edgehar."
dependencies:
  idf: ">=4.1"
