"""Why a picture cannot be judged. A refused picture is never reported as a clear board."""

from woodlens.core import WoodlensError

# Of 255, in the brightest channel. Below this, grain and faint defects are lost in the sensor's noise.
DARKEST_WOOD = 30

NO_BOARD = "no board found: nothing in the picture looks like sawn wood, or it is too blurred to tell"
SEVERAL_BOARDS = "several boards are in the picture: crop it to one, or take one picture a board"
TOO_DARK = "no board found, or too dark to judge: check the lamp and the exposure"
UNEVEN_LIGHT = "part of the board is too dark to judge: check the lamps"
TOO_BRIGHT = "too bright to judge: shorten the exposure"
BLURRED = "too blurred to judge: check the focus, the exposure time and the scale"


class RefusedError(WoodlensError):
    """The cause alone; whoever knows the file's name turns it into an `InputError`."""
