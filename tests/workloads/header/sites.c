/* Runs each copy of site.c once, with a number of its own. */
void (*sites[1000])(int number);
int site_count;

int main(void)
{
	for (int i = 0; i < site_count; i++)
		sites[i](i + 1);
	return 0;
}
