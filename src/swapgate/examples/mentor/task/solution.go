// Reverse возвращает новый срез с элементами s в обратном порядке. Сам s не меняется.
func Reverse(s []int) []int {
	out := make([]int, len(s))
	for i, v := range s {
		out[len(s)-1-i] = v
	}
	return out
}
