# slowsight run --config configs/minimal.yaml
# Relative paths are taken from this file's folder.
store: lab
sources: videos
