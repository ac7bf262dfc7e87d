// Days are text such as "2024-01-31", which sorts as the days do.

function addDays(day, count) {
  const date = new Date(day)
  date.setUTCDate(date.getUTCDate() + count)
  return date.toISOString().slice(0, 10)
}

function earlier(a, b) {
  return a < b ? a : b
}
