double squares(int);

int main() { return squares(3) != 14; }
