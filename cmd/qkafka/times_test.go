package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestShortTimesAreInUTCUnlessTheyNameAnOffset(t *testing.T) {
	now := time.Date(2028, 3, 1, 8, 0, 0, 0, time.FixedZone("Tokyo", 9*3600))
	for text, want := range map[string]string{
		"09:30":       "2028-02-29T09:30:00Z",
		"9:30:15.25":  "2028-02-29T09:30:15.25Z",
		"09:30+09:00": "2028-03-01T09:30:00+09:00",
		"-15m":        "2028-02-29T22:45:00Z",
		"-2d":         "2028-02-27T23:00:00Z",
		"25:00":       "25:00",
		"end":         "end",
	} {
		assert.Equal(t, want, fullTime(text, now), text)
	}
}
