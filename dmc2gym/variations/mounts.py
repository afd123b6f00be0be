"""Which field MuJoCo reads for the pose of a camera or a light. That depends on its mode."""

# As in `mjtCamLight`.
FIXED, TRACK, TRACKCOM, TARGETBODY, TARGETBODYCOM = range(5)

# After "cam_" or "light_". What tracks a body keeps its offset and orientation in the world's axes.
POSITION_FIELDS = {
    FIXED: "pos",
    TRACK: "pos0",
    TRACKCOM: "poscom0",
    TARGETBODY: "pos",
    TARGETBODYCOM: "pos",
}
# MuJoCo itself aims what has a target.
DIRECTION_FIELDS = {
    FIXED: "dir",
    TRACK: "dir0",
    TRACKCOM: "dir0",
    TARGETBODY: None,
    TARGETBODYCOM: None,
}
