extern "C" float Add(float left, float right);

extern "C" float Twice(float value) { return Add(value, value); }
