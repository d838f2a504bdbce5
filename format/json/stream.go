package json

// AppendString appends text as a JSON string, and reports false if it is not UTF-8.
func AppendString(dst, text []byte) ([]byte, bool) { return appendString(dst, text) }

// Failure returns the index in b at which the last Value failed, and the error.
func (s *Scanner) Failure(b []byte) (int, error) { return s.failedAt, s.failureError(b) }

// AppendCompact appends valid JSON without the white space between its tokens.
func AppendCompact(dst, b []byte) []byte {
	for i := SkipSpace(b, 0); i < len(b); {
		end := i + 1
		if b[i] == '"' {
			for end = PlainEnd(b, end); b[end] == '\\'; {
				end = PlainEnd(b, end+2)
			}
			end++
		}
		dst, i = append(dst, b[i:end]...), SkipSpace(b, end)
	}
	return dst
}
