package option

import "strings"

// UserPart returns the user:password of an address, or "". It runs to the last
// @, since a password may hold any character.
func UserPart(address string) string {
	before := address[:max(strings.LastIndexByte(address, '@'), 0)]
	if _, user, isURL := strings.Cut(before, "://"); isURL {
		return user
	}
	if strings.Contains(before, ":") {
		return before
	}
	return ""
}

// Redacted returns a value as an error may show it: without an address's user part.
func Redacted(value string) string {
	if user := UserPart(value); user != "" {
		return strings.Replace(value, user+"@", "***@", 1)
	}
	return value
}
