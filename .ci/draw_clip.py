"""Writes clip.mp4, in which a red dot wanders, and the dot's places as track.csv."""

import cv2
import numpy as np

RATE_HZ, SIDE_PX = 30, 64

times_s = np.arange(30 * RATE_HZ) / RATE_HZ
places = np.round(SIDE_PX * (0.5 + 0.4 * np.sin(np.outer(times_s, [4.1, 5.3])))).astype(int)
video = cv2.VideoWriter('clip.mp4', cv2.VideoWriter_fourcc(*'mp4v'), RATE_HZ, (SIDE_PX, SIDE_PX))
for place in places.tolist():
    video.write(
        cv2.circle(np.full((SIDE_PX, SIDE_PX, 3), 128, np.uint8), place, 4, (0, 0, 255), -1)
    )
video.release()
np.savetxt('track.csv', np.c_[times_s, places], '%g', ',', header='time_s,x,y', comments='')
