constexpr unsigned OFFSET = 7;
