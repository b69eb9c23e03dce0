// Kernels among classes, templates and vectors. Each loop that says "moves" must.
#include <algorithm>
#include <iostream>
#include <vector>

template <typename T> class Image {
    int width, height;
    std::vector<T> pixels;

public:
    Image(int w, int h) : width(w), height(h), pixels(w * h) {}
    T &at(int x, int y) { return pixels[y * width + x]; }
    int columns() const { return width; }
    int rows() const { return height; }

    void fill(T seed)
    {
        for (int y = 0; y < height; y++) // moves
            for (int x = 0; x < width; x++)
                at(x, y) = seed * x + y * y;
    }
};

static void clamp(int &value, int most)
{
    value = std::min(value, most);
}

int main()
{
    Image<int> image(31, 17);
    image.fill(3);
    for (int y = 0; y < image.rows(); y++) // moves, and reaches private members
        for (int x = 0; x < image.columns(); x++)
            clamp(image.at(x, y), 200);

    std::vector<long> sums(17);
    for (size_t y = 0; y < sums.size(); ++y) // moves
        for (int x = 0; x < 31; x++)
            sums[y] += image.at(x, y);
    for (auto &sum : sums) // moves
        sum *= 3;

    std::vector<std::vector<double>> table(9, std::vector<double>(17));
    for (int r = 0; r < 9; r++) // moves
        for (int c = 0; c < 17; c++)
            table[r][c] = sums[c] / (r + 1.0);
    for (const auto &row : table)
        std::cout << row[3] << ' ' << row[16] << '\n';
}
