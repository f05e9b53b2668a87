"""What the people of lifelike scripts do: which actions, how far, and for how long. Most are ranges to draw from."""

Range = tuple[float, float]
"""The least and the most, or a start and an end."""

# From plain to strong, in pupil distances. A real smile moves the corners 0.05 to 0.15, brows rise 0.03 to 0.1, and
# the chin of a wide open mouth drops 0.19 by the face mesh. The rest are set in proportion, by eye.
SIZES_PD: dict[str, Range] = {
    "brow raise": (0.04, 0.1),
    "inner brow raise": (0.03, 0.07),
    "outer brow raise": (0.03, 0.08),
    "frown": (0.03, 0.07),
    "upper lid raise": (0.02, 0.035),
    "lid tighten": (0.02, 0.04),
    "cheek raise": (0.03, 0.05),
    "nose wrinkle": (0.035, 0.07),
    "upper lip raise": (0.035, 0.07),
    "smile": (0.05, 0.11),
    "broad smile": (0.1, 0.16),
    "dimple": (0.035, 0.06),
    "corner down": (0.035, 0.07),
    "chin raise": (0.035, 0.07),
    "pucker": (0.06, 0.12),
    "lip stretch": (0.05, 0.1),
    "lip press": (0.025, 0.045),
    "lips part": (0.05, 0.1),
    "mouth open": (0.1, 0.22),
}
# Actions that start and end together, after the FACS prototypes of surprise, anger, sadness, fear, disgust and joy.
COMBINED = (
    ("brow raise", "upper lid raise", "mouth open"),
    ("frown", "lid tighten", "lip press"),
    ("inner brow raise", "corner down", "chin raise"),
    ("upper lid raise", "lip stretch", "lips part"),
    ("nose wrinkle", "upper lip raise"),
    ("smile", "cheek raise"),
)
SMILES = ("smile", "broad smile")
UPPER_TWITCHES = ("brow raise", "inner brow raise", "outer brow raise", "frown")
LOWER_TWITCHES = ("smile", "dimple", "corner down", "chin raise", "lip stretch", "upper lip raise")
TWITCHES = (*UPPER_TWITCHES, *LOWER_TWITCHES, "upper lid raise", "lid tighten", "nose wrinkle", "lip press")
ONE_SIDED, ONE_SIDED_SHARE = ("smile", "dimple", "outer brow raise"), 0.25  # as in a smirk or a cocked brow

TWITCH_PD, TWITCH_S = (0.018, 0.032), (0.3, 0.48)  # as planted in the real test clips
HOLD_S = (2.0, 30.0)
FLASH_S = (0.7, 1.3)  # as the brow raises in the real test clips
WAVER = (0.1, 0.3)  # this and the timings below are guesses at ordinary behaviour
RELEASE_S = (0.4, 1.0)
SCENE_S = (3.0, 5.0)
GAP_S = (1.2, 2.2)  # of rest after a scene
OPENING_S = 2.0  # of rest before the first
INSET_S = 0.8  # what overlaps something longer keeps this far from its ends, and so is an event of its own
SPEECH_SIZE = (0.7, 1.3)
LARGEST_POSE = (30.0, 25.0, 15.0, 0.2)  # yaw, pitch and roll in degrees, and lean: all that a depth warp bears
LARGE_SHARE = (0.6, 1.0)  # of that, along a turn's main axis
SMALL_SHARE = 0.25  # of that, at most, along its other axes and in speech
QUICK_TURN_S, SLOW_TURN_S = (0.3, 0.5), (0.9, 1.5)  # the face mesh shows real heads at up to 135 degrees a second
SHAKE_PD = (0.03, 0.08)
BLINK_EVERY_S, BLINK_S, BLINK_PD = 4.0, (0.2, 0.35), 0.16  # 15 a minute, far enough to shut any eye
GLANCE_EVERY_S = 7.0
GAZE_EVERY_S, GAZE_S, GAZE_PD = 9.0, (0.6, 2.0), (0.02, 0.045)  # an eyeball of 12 mm radius, turned 6 to 14 degrees
SACCADE_S = 0.08
